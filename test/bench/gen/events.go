package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	campaigns      = 100
	ads            = 1000
	triggerBatches = 200
	triggerKeys    = 10
	maxClickLag    = 12000 // ms; the join accepts 10 s, so some clicks find no match
)

var (
	adTypes    = []string{"banner", "modal", "search", "mail", "mobile"}
	eventTypes = []string{"view", "click", "purchase"}
	countries  = []string{"us", "de", "in", "br", "jp", "fr", "gb", "ng"}
	domains    = []string{"Example.com", "example.org", "mail.example.net", "EXAMPLE.NET"}
	statuses   = []string{"paid", "paid", "shipped", "pending", "cancelled"}
)

func adID(ad int) string { return diceFor('a', ad).uuid() }

func adEvent(o object, i, n int) object {
	d := diceFor('y', i)
	kind, at := d.pick(eventTypes), d.eventTime(i, n)
	if i == n-1 {
		kind, at = "view", sentinelTime // must pass the filter, which may run before the watermark
	}
	return o.text("user_id", d.uuid()).text("page_id", d.uuid()).text("ad_id", adID(d.below(ads))).
		text("ad_type", d.pick(adTypes)).text("event_type", kind).integer("event_time", at).
		text("ip_address", d.name("192.0.2.", 256))
}

func order(o object, i, n int) object {
	d := diceFor('o', i)
	return o.integer("order_id", i).text("email", d.name("User", 1_000_000)+"@"+d.pick(domains)).
		text("sku", d.name("sku-", 50_000)).text("country", d.pick(countries)).
		text("status", d.pick(statuses)).integer("quantity", 1+d.below(5)).
		number("unit_price", d.amount()).timestamp("ts", d.eventTime(i, n))
}

// payment has one account for every eight events: a million at the default size.
func payment(o object, i, n int) object {
	d := diceFor('p', i)
	at := d.eventTime(i, n)
	if i == n-1 {
		at = sentinelTime
	}
	return o.text("account", d.name("acct-", n/8)).number("amount", d.amount()).timestamp("ts", at)
}

// delivery repeats, one time in ten, an event of about the last second.
func delivery(o object, i, n int) object {
	for i > 0 {
		d := diceFor('r', i)
		if d.below(10) != 0 {
			break
		}
		i = max(0, i-1-d.below(1+n*1000/span))
	}
	d := diceFor('d', i)
	return o.text("event_id", d.uuid()).integer("user_id", d.below(1_000_000)).
		number("amount", d.amount()).timestamp("ts", d.eventTime(i, n))
}

func impression(o object, i, n int) object {
	d := diceFor('i', i)
	return o.integer("impression_id", i).integer("ad_id", d.below(ads)).
		text("country", d.pick(countries)).timestamp("shown_at", d.eventTime(i, n))
}

func clickOn(impressions int) func(object, int, int) object {
	return func(o object, i, n int) object {
		d := diceFor('c', i)
		shown := max(0, i*impressions/n-d.below(1+impressions*maxClickLag/span))
		return o.integer("click_id", i).integer("impression_id", shown).
			number("cost", d.amount()).timestamp("clicked_at", d.eventTime(i, n))
	}
}

func tick(o object, i, _ int) object { return o.integer("id", i%triggerKeys) }

func writeCampaigns(out string) error {
	var csv []byte
	for ad := range ads {
		csv = fmt.Appendf(csv, "%s,%s\n", adID(ad), diceFor('m', ad%campaigns).uuid())
	}
	return os.WriteFile(filepath.Join(out, "campaigns.csv"), csv, 0o644)
}

var shipmentsCSV = format{"csv", "shipment_id,carrier,country,address,note,parcels,weight,insured,due,ts\n", "\n"}

// shipment is a CSV line. Every address is quoted; a note is empty, plain, or quoted with quotes inside.
func shipment(o object, i, n int) object {
	d := diceFor('s', i)
	note := ""
	switch d.below(10) {
	case 0:
		note = `"ring ""` + d.letters(6) + `"", then wait"`
	case 1, 2, 3:
		note = "leave with " + d.letters(3+d.below(8))
	}
	at := time.UnixMilli(int64(d.eventTime(i, n))).UTC()
	return fmt.Appendf(o, `%d,%s,%s,"%d %s Street, %s",%s,%d,%g,%t,%s,%s`,
		i, d.name("carrier-", 40), d.pick(countries), 1+d.below(300), d.letters(4+d.below(8)), strings.ToUpper(d.letters(6)),
		note, 1+d.below(5), d.amount(), d.below(4) == 0,
		at.AddDate(0, 0, d.below(30)).Format(time.DateOnly), at.Format("2006-01-02T15:04:05.000Z"))
}
