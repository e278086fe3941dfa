"""Read the C, C++ and CUDA sources to find what they include and what only works on Windows."""
