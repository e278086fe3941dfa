"""From a Visual Studio project to a CMakeLists.txt, a feedstock, and a report of every setting."""

from forgeline.vsimport.choices import Choices
from forgeline.vsimport.importing import REPORT, Imported, import_project, inspect_project
from forgeline.vsimport.inspection import ProjectSummary

__all__ = ["REPORT", "Choices", "Imported", "ProjectSummary", "import_project", "inspect_project"]
