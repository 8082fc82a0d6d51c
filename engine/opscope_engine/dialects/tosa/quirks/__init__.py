"""What Arm's reference models compute other than the specification says, and so their expected results too."""
