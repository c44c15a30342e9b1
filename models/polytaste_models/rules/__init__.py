"""The first and last stages: which items are eligible, and how the list is placed and explained."""
