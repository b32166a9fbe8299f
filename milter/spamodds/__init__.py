"""A statistical spam filter for Postfix and Sendmail."""
