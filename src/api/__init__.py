"""The HTTP server: access checks, thin routes and one error mapper."""
