"""What Linux offers: facts about processes, pidfds, locks and waiting."""
