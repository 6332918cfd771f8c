"""What people are told: pages, attention, the leaderboard, status and notifications."""
