"""From a Visual Studio project to a CMakeLists.txt, a feedstock, and a report of every setting."""

from forgeline.scaffold.visual_studio.choices import Choices
from forgeline.scaffold.visual_studio.importing import REPORT, Imported, import_project, inspect_project
from forgeline.scaffold.visual_studio.inspection import ProjectSummary

__all__ = ["REPORT", "Choices", "Imported", "ProjectSummary", "import_project", "inspect_project"]
