"""Unit level: one behaviour at a time, with the others blocked."""

import pytest
from buyer import Buyer
from diagnostic_msgs.msg import KeyValue
from seller import Seller

from cdv_bench import assert_that

TYPE = "diagnostic_msgs/KeyValue"


@pytest.fixture
def seller(lab):
    return lab.node(Seller, parameters={"books": "Dune=30;Emma=1"}, isolated=True)


@pytest.fixture
def buyer(lab):
    """In its first round, with sellers /a and /b yet to answer."""
    buyer = lab.node(Buyer, parameters={"title": "Dune"}, isolated=True)
    for name in ("/a", "/b"):
        buyer.call(buyer.inner.connect, name)
    buyer.inner.rounds, buyer.inner.awaited = 1, {"/a", "/b"}
    return buyer


def reply(value, key="buyer-1"):
    return {"key": key, "value": value}


def test_the_seller_sets_up_its_behaviours_and_topics(seller):
    assert_that(seller).is_named("seller").has_behaviours("on_call", "on_order")
    assert_that(seller).subscribes_to("/seller/cfp", TYPE).subscribes_to("/seller/accept", TYPE)
    assert_that(seller).has_state(catalogue={"Dune": 30, "Emma": 1}).publishes("/seller/propose")
    assert {publisher.qos_profile.depth for publisher in seller.inner.replies.values()} == {10}


def test_a_seller_without_books_says_nothing_about_it(lab):
    seller = lab.node(Seller, isolated=True)
    assert (seller.inner.catalogue, seller.logs) == ({}, [])


@pytest.mark.parametrize("entry", ["Ulysses=free", "Ulysses=0", "Ulysses"])
def test_a_book_without_a_valid_price_is_left_out(seller, entry):
    seller.call(seller.inner.stock, entry)
    assert "Ulysses" not in seller.inner.catalogue
    assert seller.logs == [f"WARN: no valid price in {entry}"]


@pytest.mark.parametrize(
    ("title", "performative", "content"),
    [("Dune", "propose", "30"), ("Ulysses", "refuse", "not-available")],
)
def test_a_call_is_answered_from_the_catalogue(seller, title, performative, content):
    seller.run("on_call", reply(title))
    assert_that(seller).sent_exactly((f"/seller/{performative}", reply(content)))


def test_an_order_takes_the_book_out_of_the_catalogue(seller):
    seller.run("on_order", reply("Dune"))
    assert_that(seller).sent_exactly(("/seller/inform", reply("Dune")))
    assert (seller.inner.catalogue, seller.logs) == ({"Emma": 1}, ["INFO: sold Dune"])


def test_an_order_for_a_book_that_is_gone_fails(seller):
    seller.run("on_order", reply("Ulysses"))
    assert_that(seller).sent_exactly(("/seller/failure", reply("not-available")))


def test_the_buyer_starts_idle_with_a_timer(lab):
    buyer = lab.node(Buyer, parameters={"title": "Dune"}, isolated=True)
    assert_that(buyer).is_named("buyer").has_timer("on_tick", 60.0)
    assert_that(buyer).has_state(rounds=0, awaited=set(), offers={}, ordered_from=None)


def test_a_buyer_without_a_title_has_nothing_to_do(lab):
    buyer = lab.node(Buyer, isolated=True)
    assert (buyer.describe().behaviours, buyer.logs) == ([], ["ERROR: no title to buy"])


def test_a_seller_is_whoever_listens_for_calls(lab, buyer):
    lab.peer().listen("/a/cfp", TYPE)
    lab.peer().listen("/a/accept", TYPE)
    assert buyer.call(buyer.inner.find_sellers) == ["/a"]


def test_a_tick_calls_each_seller_and_connects_only_to_new_ones(lab, buyer):
    lab.stub(buyer.inner, "find_sellers", return_value=["/c", "/a"])
    connect = lab.spy(buyer.inner, "connect")
    buyer.inner.ordered_from = "/b"
    buyer.run("on_tick")
    connect.assert_called_once_with("/c")
    call = reply("Dune", "buyer-2")
    assert_that(buyer).sent_exactly(("/a/cfp", call), ("/c/cfp", call))
    assert_that(buyer).has_state(awaited={"/a", "/c"}, ordered_from=None)
    assert {publisher.qos_profile.depth for publisher in buyer.inner.requests.values()} == {10}


def test_a_tick_with_offers_in_hand_orders_the_cheapest(buyer):
    buyer.inner.offers = {"/a": 30, "/b": 20}
    buyer.run("on_tick")
    assert_that(buyer).sent_exactly(("/b/accept", reply("Dune")))
    assert_that(buyer).has_state(offers={}, awaited=set(), ordered_from="/b")


@pytest.mark.parametrize(("price", "offers"), [("25", {"/a": 25}), ("cheap", {})])
def test_a_proposal_is_kept_until_all_have_answered(buyer, price, offers):
    buyer.run("/a/propose", reply(price))
    assert_that(buyer).has_state(offers=offers, awaited={"/b"}).sent_nothing()


@pytest.mark.parametrize(("offers", "orders"), [({"/a": 25}, 1), ({}, 0)])
def test_the_last_refusal_leads_to_an_order_if_there_is_an_offer(lab, buyer, offers, orders):
    order = lab.stub(buyer.inner, "order")
    buyer.inner.awaited, buyer.inner.offers = {"/b"}, offers
    buyer.run("/b/refuse", reply("not-available"))
    assert order.call_count == orders


@pytest.mark.parametrize("topic", ["/a/propose", "/a/refuse"])
def test_an_answer_to_an_earlier_call_is_ignored(lab, buyer, topic):
    is_awaited = lab.spy(buyer.inner, "is_awaited")
    buyer.run(topic, reply("5", "buyer-0"))
    assert is_awaited.returned == [False]
    assert_that(buyer).has_state(offers={}, awaited={"/a", "/b"})


def test_a_seller_is_awaited_only_once(buyer):
    assert not buyer.call(buyer.inner.is_awaited, "/c", KeyValue(key="buyer-1"))


@pytest.mark.parametrize(
    ("topic", "key", "logs", "ticking"),
    [
        ("/a/inform", "buyer-1", ["INFO: bought Dune from /a"], False),
        ("/a/failure", "buyer-1", ["WARN: Dune was already sold"], True),
        ("/b/inform", "buyer-1", [], True),
        ("/a/failure", "other-1", [], True),
    ],
)
def test_only_the_answer_to_its_own_order_counts(buyer, topic, key, logs, ticking):
    buyer.inner.ordered_from = "/a"
    buyer.run(topic, reply("Dune", key))
    assert (buyer.logs, bool(buyer.describe().timers)) == (logs, ticking)
