"""From a Visual Studio project to a CMakeLists.txt, a feedstock, and a report of every setting."""

from forgeline.scaffold.visual_studio.importing import Choices, Imported, import_project, inspect_project
from forgeline.scaffold.visual_studio.inspection import ProjectSummary

__all__ = ["Choices", "Imported", "ProjectSummary", "import_project", "inspect_project"]
