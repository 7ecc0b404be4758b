"""E-mail as a channel: a mailbox that the desk reads over IMAP, and answers over SMTP."""
