"""From a Visual Studio project to a CMakeLists.txt, a feedstock, and a report of every setting."""

from forgeline.vsimport.import_options import ImportOptions
from forgeline.vsimport.importer import REPORT_FILE, ImportResult, import_project, inspect_project
from forgeline.vsimport.project_summary import ProjectSummary

__all__ = [
    "REPORT_FILE",
    "ImportOptions",
    "ImportResult",
    "ProjectSummary",
    "import_project",
    "inspect_project",
]
