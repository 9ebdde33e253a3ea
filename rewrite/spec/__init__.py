"""What a rule claims, as a plain graph whose bit is true on a counterexample.

This is the trusted definition of "proved". It follows `docs/proving.md`, file for heading, and it
neither simplifies nor solves. Where the pattern has a choice, the caller proposes one and this
package checks that the rule allows it, so a bad proposal can lose a proof but never make one.
"""
