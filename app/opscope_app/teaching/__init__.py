"""The samples, the lessons and the rule browser's examples."""
