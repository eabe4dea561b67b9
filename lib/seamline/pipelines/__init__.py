"""The jobs. Each has its algorithm at the top of its folder, and one `run` that every interface calls."""
