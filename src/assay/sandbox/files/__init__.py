"""What a step finds on its disk: a copy of the user's files, a home folder and toolchains, and no credentials."""
