"""From the engine's record to a lesson: order, length and wording."""
