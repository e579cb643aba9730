package benchmarksql

import (
	"slices"
	"strings"
)

// key is a key of a props file, as BenchmarkSQL spells it.
type key string

// The keys that have an effect.
const (
	keyDB               key = "db"
	keyDriver           key = "driver"
	keyConn             key = "conn"
	keyUser             key = "user"
	keyPassword         key = "password"
	keyWarehouses       key = "warehouses"
	keyLoadWorkers      key = "loadWorkers"
	keyFileLocation     key = "fileLocation"
	keyCSVNull          key = "csvNullValue"
	keyTerminals        key = "terminals"
	keyPerTerminal      key = "runTxnsPerTerminal"
	keyRunMins          key = "runMins"
	keyRampupMins       key = "rampupMins"
	keyLimit            key = "limitTxnsPerMin"
	keyFixed            key = "terminalWarehouseFixed"
	keyNewOrder         key = "newOrderWeight"
	keyPayment          key = "paymentWeight"
	keyOrderStatus      key = "orderStatusWeight"
	keyDelivery         key = "deliveryWeight"
	keyStockLevel       key = "stockLevelWeight"
	keyResultDirectory  key = "resultDirectory"
	keySUTThreads       key = "sutThreads"
	keyKeyingMultiplier key = "keyingTimeMultiplier"
	keyThinkMultiplier  key = "thinkTimeMultiplier"
	keyTerminalFactor   key = "terminalMultiplier"
	keyWarehouseFrom    key = "useWarehouseFrom"
	keyWarehouseTo      key = "useWarehouseTo"
	keyStoredProcedures key = "useStoredProcedures"
	keyApplication      key = "application"
)

// The keys that can ask for work which dbdyno does not do.
const (
	keyRollbacks       key = "rollbackPercent"
	keyRestarts        key = "restartSUTThreadProbability"
	keyRampupSUT       key = "rampupSUTMins"
	keyRampupTerminals key = "rampupTerminalMins"
	keyRampupDelay     key = "rampupDelay"
)

var checked = []key{
	keyRollbacks, keyRestarts, keyRampupSUT, keyRampupTerminals, keyRampupDelay,
}

var effective = []key{
	keyDB, keyDriver, keyConn, keyUser, keyPassword,
	keyWarehouses, keyLoadWorkers, keyFileLocation, keyCSVNull,
	keyTerminals, keyPerTerminal, keyRunMins, keyRampupMins, keyLimit, keyFixed,
	keyNewOrder, keyPayment, keyOrderStatus, keyDelivery, keyStockLevel,
	keyResultDirectory, keyStoredProcedures, keyApplication,
	keySUTThreads, keyKeyingMultiplier, keyThinkMultiplier, keyTerminalFactor, keyWarehouseFrom, keyWarehouseTo,
}

// textKeys have values in which # and // begin a comment only after a blank. The others have a number or a word.
var textKeys = []key{keyDriver, keyConn, keyUser, keyPassword, keyFileLocation, keyCSVNull, keyResultDirectory}

// scripts is the keys that name a program for BenchmarkSQL to run.
var scripts = []key{"osCollectorScript", "reportScript"}

// idle is the keys that go with those, or that tune BenchmarkSQL's own machinery.
var idle = []key{
	"osCollectorInterval", "osCollectorSSHAddr", "osCollectorDevices", "monkeys", "maxDeliveryBGThreads",
	"maxDeliveryBGPerWarehouse", "reportIntervalSecs", "resultIntervalSecs", "traceTerminalIO",
}

var allKeys = slices.Concat(effective, checked, scripts, idle)

// lookUp finds a key in any letter case.
func lookUp(name string) (key, bool) {
	if strings.EqualFold(name, "numWarehouses") { // as the loader of version 4 has it on its command line
		return keyWarehouses, true
	}
	i := slices.IndexFunc(allKeys, func(k key) bool { return strings.EqualFold(string(k), name) })
	if i < 0 {
		return "", false
	}
	return allKeys[i], true
}
