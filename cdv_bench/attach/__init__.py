"""What an attachment is, the plain one, and keeping one test's Python from the next."""
