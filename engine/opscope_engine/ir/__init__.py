"""The intermediate representation: a test as its file states it, and the findings and edits that refer to it."""
