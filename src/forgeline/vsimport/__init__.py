"""Import a Visual Studio project: write a CMakeLists.txt, a feedstock and a report of every setting.

`importer` runs the stages: `msbuild` evaluates the project files, `translate` turns them into the records of
`cmake_model`, with `sources` reading the code, and `write` renders the files.
"""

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
