"""The conda client: solve, install, index and download, with py-rattler in a worker process."""
