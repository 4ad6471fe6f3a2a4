cost(120).

{ include("bidder.inc") }
