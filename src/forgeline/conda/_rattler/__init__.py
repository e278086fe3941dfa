"""The code that imports py-rattler. Import it only in the process that `conda.worker` starts."""
