"""Render the translated projects as CMakeLists.txt, a feedstock and import-report.md."""
