//! Vectors, matrices, tables and functions, through the commands.
