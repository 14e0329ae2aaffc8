"""Crash groups: all reports of one crash, their original, and what maintainers say of them."""
