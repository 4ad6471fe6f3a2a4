cost(55).

{ include("bidder.inc") }
