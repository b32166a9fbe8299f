"""One Flask blueprint for each page of the menu, which `app` registers.

A GET only reads. A change is a POST, which calls an operation, logs who did it, and redirects to a page.
"""
