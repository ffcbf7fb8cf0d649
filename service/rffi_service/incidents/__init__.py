"""From verdicts to incidents; and what else is made of live traffic: strangers, learning and the survey."""
