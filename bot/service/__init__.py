"""`reprobot serve`: the coordinator and the GitHub side in one process, which supervises the others."""
