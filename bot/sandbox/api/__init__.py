"""GitHub's HTTP interface. `gateway` admits a request, and one module a resource answers it."""
