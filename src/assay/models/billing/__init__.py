"""What a call to a model may cost and did cost, so that a spending limit holds.

Before a call is sent, its worst case is reserved and written to the ledger, so a killed run cannot forget it.

- Input counts as a token a byte, at the dearest cache rate that could apply. An image counts as 5,000 tokens
  for Claude and 50,000 for others, and a PDF as its text and 5,000 a page. A stored file or conversation
  counts as the model's whole context window. Where this comes to over a tenth of what is left, a Messages
  server is asked for its own count, and a twentieth is added to that.
- Output is limited to 32,000 tokens (or your `max_tokens`), or to more if the call then fits in a tenth of
  what is left. The limit is lowered until the call fits in half of what is left, but not below 2,048 tokens.
  A request without one asks for 16,384 (65,536 for Responses).
- A call waits if only calls in flight are in its way. If the rest of the budget cannot cover it, the try
  ends, and its edits so far are scored. A run therefore stops with a little unspent.
- Faster service tiers and fallback models are dropped from a request. Tools that run at the provider (web
  search, code, MCP), sound, and files given by address are refused: nothing bounds their cost, and they would
  be a way out of the sandbox.

What a call that fails is charged:

- Never left, or was refused by a status or by an error before any output: Nothing. A 504 or 524 after more
  than 20 seconds counts as cut.
- Was cut, ended in an error after some output, or gave no usage: An estimate, up to its reservation. Input is
  as stated, or half its bound. Output is a token for two bytes received or 300 tokens a second, whichever is
  more.
- Outlived its agent: Its usage, since the reply is read to its end.
- Was under way when Assay was interrupted: The estimate for a stream; the reservation otherwise, or at
  OpenRouter, since the model may go on.
- Was under way when Assay was killed: The reservation.
"""
