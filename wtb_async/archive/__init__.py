"""The evidence of a run as WARC: writing it, reading it, and replaying anyone's."""
