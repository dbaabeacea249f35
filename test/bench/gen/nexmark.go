package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

const (
	firstID          = 1000
	openAuctions     = 100   // a bid goes to one of this many newest auctions
	activePeople     = 1000  // sellers and bidders are among this many newest people
	hotEvery         = 100   // one auction or person in this many is hot
	maxAuctionLength = 20000 // ms; q4 and q9 bound their state by it
	sideInputKeys    = 10000
)

var (
	states      = []string{"AZ", "CA", "ID", "OR", "WA", "WY"}
	cities      = []string{"Tucson", "Fresno", "Boise", "Salem", "Tacoma", "Casper", "Eugene", "Spokane"}
	hotChannels = []string{"Apple", "Google", "Facebook", "Baidu"}
)

// market is Nexmark's auction site: of 50 events, 1 is a person, 3 are auctions and 46 are bids.
// Only bids are out of order. The last event of each stream lies far in the future.
type market struct{ people, auctions int }

func writeNexmark(events int, out string) error {
	m := market{people: events / 50, auctions: events * 3 / 50}
	return errors.Join(
		jsonStream("person", m.people, m.person).write(out),
		jsonStream("auction", m.auctions, m.auction).write(out),
		jsonStream("bid", events*46/50, m.bid).write(out),
		writeSideInput(out))
}

func (market) person(o object, i, n int) object {
	d := diceFor('P', i)
	return o.integer("id", firstID+i).text("name", d.letters(5)+" "+d.letters(7)).
		text("email", d.letters(8)+"@"+d.pick(domains)).text("credit_card", d.name("card-", 1_000_000_000)).
		text("city", d.pick(cities)).text("state", d.pick(states)).
		timestamp("date_time", orderedTime(i, n)).text("extra", d.letters(60+d.below(40)))
}

func (m market) auction(o object, i, n int) object {
	d := diceFor('A', i)
	at, initial := orderedTime(i, n), d.price()
	return o.integer("id", firstID+i).text("item_name", d.letters(5+d.below(15))).
		text("description", d.letters(20+d.below(80))).integer("initial_bid", initial).integer("reserve", initial+d.price()).
		timestamp("date_time", at).timestamp("expires", at+1+d.below(maxAuctionLength)).
		integer("seller", d.recentID(i*m.people/n, activePeople, 75)).integer("category", 10+d.below(5)).
		text("extra", d.letters(100+d.below(100)))
}

func (m market) bid(o object, i, n int) object {
	d := diceFor('B', i)
	at := orderedTime(i, n) + d.below(maxJitter)
	channel := d.pick(hotChannels)
	url := "https://example.com/" + d.letters(3) + "/" + d.letters(4) + "/" + d.letters(5) + "/item.htm?query=1"
	if d.below(2) == 0 {
		id := strconv.Itoa(d.below(10000))
		channel = "channel-" + id
		if d.below(10) != 0 {
			url += "&channel_id=" + id
		}
	}
	return o.integer("auction", d.recentID(i*m.auctions/n, openAuctions, 50)).
		integer("bidder", d.recentID(i*m.people/n, activePeople, 75)).integer("price", d.price()).
		text("channel", channel).text("url", url).timestamp("date_time", at).text("extra", d.letters(10+d.below(30)))
}

func orderedTime(i, n int) int {
	if i == n-1 {
		return sentinelTime
	}
	return startTime + i*span/n
}

// recentID picks the hot item hotPercent times in a hundred, and otherwise one of the last few up to newest.
func (d *dice) recentID(newest, few, hotPercent int) int {
	if d.below(100) < hotPercent {
		return firstID + newest/hotEvery*hotEvery
	}
	return firstID + newest - d.below(min(few, newest+1))
}

// price has three to eight digits, each length as likely as the others.
func (d *dice) price() int {
	least := 100
	for range d.below(6) {
		least *= 10
	}
	return least + d.below(9*least)
}

func writeSideInput(out string) error {
	var csv []byte
	for key := range sideInputKeys {
		csv = fmt.Appendf(csv, "%d,%s\n", key, diceFor('S', key).letters(8))
	}
	return os.WriteFile(filepath.Join(out, "side_input.csv"), csv, 0o644)
}
