"""Files to hand to people and to other tools."""
