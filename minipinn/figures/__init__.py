"""The figures of a solution. `cuts` says where to look, and `panels` what each kind shows."""
