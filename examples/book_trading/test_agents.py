"""Agent level: the whole program, talking to scripted mock peers."""

import buyer as buyer_program
import pytest
import seller as seller_program

from cdv_bench import assert_that

TYPE = "diagnostic_msgs/KeyValue"


@pytest.fixture
def seller(lab):
    return lab.node(seller_program.main, parameters={"books": "Dune=30;Emma=1;Ivanhoe=0"})


@pytest.fixture
def buyer(lab):
    return lab.node(buyer_program.main, parameters={"title": "Dune"})


def called(me, within=61):
    """Appear as a seller, and give the conversation of the buyer's next call."""
    me.listen(f"/{me.name}/cfp", TYPE)
    return me.expect(f"/{me.name}/cfp", {"value": "Dune"}, within)["key"]


def answer(me, performative, key, value):
    me.send(f"/{me.name}/{performative}", {"key": key, "value": value})


def test_the_seller_sells_a_book_once(lab, seller):
    @lab.script
    def customer(me):
        me.send("/seller/cfp", {"key": "c-1", "value": "Dune"})
        proposal = me.expect("/seller/propose", {"key": "c-1", "value": "30"})
        assert_that(proposal).is_from("seller").has_type(TYPE).has_fields(key=str, value=str)
        me.send("/seller/accept", {"key": "c-1", "value": "Dune"})
        me.expect("/seller/inform", {"key": "c-1", "value": "Dune"})
        me.send("/seller/accept", {"key": "c-2", "value": "Dune"})
        me.expect("/seller/failure", {"key": "c-2", "value": "not-available"})
        me.send("/seller/cfp", {"key": "c-3", "value": "Dune"})
        me.expect("/seller/refuse", {"key": "c-3", "value": "not-available"})
        me.expect_nothing()

    lab.finish()
    assert_that(seller).is_running().has_state(catalogue={"Emma": 1})
    assert seller.logs == ["WARN: no valid price in Ivanhoe=0", "INFO: sold Dune"]


def test_the_buyer_orders_from_the_cheapest_and_then_stops(lab, buyer):
    @lab.script
    def dear(me):
        answer(me, "propose", called(me), "100")
        me.expect_nothing("/dear/accept", during=200)

    @lab.script
    def out_of_stock(me):
        answer(me, "refuse", called(me), "not-available")

    @lab.script
    def cheap(me):
        key = called(me)
        me.sleep(5)
        answer(me, "propose", key, "20")
        order = me.expect("/cheap/accept", {"key": key, "value": "Dune"})
        assert_that(order).came_between(65, 65.1)
        answer(me, "inform", key, "Dune")
        me.expect_nothing("/cheap/cfp", during=200)

    lab.finish()
    assert buyer.logs == ["INFO: bought Dune from /cheap"]


def test_the_buyer_tries_again_when_the_book_was_sold_meanwhile(lab, buyer):
    shop = lab.peer("shop")
    first = called(shop)
    answer(shop, "propose", first, "20")
    shop.expect("/shop/accept")
    answer(shop, "failure", "someone-else", "not-available")
    answer(shop, "failure", first, "not-available")
    assert (first, called(shop)) == ("buyer-1", "buyer-2")
    answer(shop, "inform", "buyer-2", "Dune")
    answer(shop, "propose", first, "20")
    shop.expect_nothing()
    assert buyer.logs == ["WARN: Dune was already sold"]


def test_the_buyer_does_not_wait_for_ever_for_a_silent_seller(lab, buyer):
    lab.script(lambda me: me.listen("/silent/cfp", TYPE))
    shop = lab.peer("shop")
    key = called(shop)
    answer(shop, "propose", key, "20")
    answer(shop, "propose", key, "25")
    assert_that(shop.expect("/shop/accept", within=61)).came_between(120, 120)
    shop.send("/silent/propose", {"key": key, "value": "10"})
    shop.expect_nothing("/silent/accept")


def test_the_buyer_orders_nothing_without_a_price(lab, buyer):
    shop = lab.peer("shop")
    answer(shop, "propose", called(shop), "priceless")
    shop.expect_nothing(during=59)


def test_a_real_buyer_and_seller_trade(lab, seller, buyer):
    lab.advance(61)
    assert_that(seller).sent("/seller/inform", {"value": "Dune"}, times=1)
    assert buyer.logs == ["INFO: bought Dune from /seller"]
