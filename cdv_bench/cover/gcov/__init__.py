"""C and C++ coverage, read straight from the files that `gcc --coverage` makes."""
