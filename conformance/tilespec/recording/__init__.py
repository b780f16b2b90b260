"""`tilespec record`. The script's process leaves a draft of each launch; drafts become cases."""
