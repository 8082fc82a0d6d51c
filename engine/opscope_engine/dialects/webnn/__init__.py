"""The W3C Web Neural Network API. Slots are spelled as the API spells them.

The version is the form of the test file: "2024" for JSON, and "2025" for JavaScript.
"""
