"""What is minimised: loss, penalty, objective and moments."""
