//! Starts one process under Landlock, seccomp and namespaces, for toolmoat.
