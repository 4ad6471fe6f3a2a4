cost(70).

{ include("bidder.inc") }
