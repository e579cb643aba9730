package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"
)

// The quantities that TakeTurns measures.
const (
	Rate         Quantity = "Transactions a second"
	RatePerCore  Quantity = "Transactions a second of client CPU"
	ClientCPU    Quantity = "Client CPU a transaction, µs"
	ServerCPU    Quantity = "Server CPU a transaction, µs"
	ClientMemory Quantity = "Client memory, MB"
)

// settleTime passes between the start of a turn and its window. In it a tool catches up with the timers that it has
// missed, and the CPUs' caches fill.
const settleTime = 100 * time.Millisecond

// Schedule says how tools take turns. All of them keep running, but only one at a time is not stopped by a signal.
// The turns are so short that the drift of the machine's speed falls on all alike.
type Schedule struct {
	Rounds int
	// Turns is how many each tool has in a round.
	Turns          int
	Warmup, Window time.Duration
}

// AddFlags defines the schedule's flags, with its values as their defaults.
func (s *Schedule) AddFlags() {
	flag.IntVar(&s.Rounds, "rounds", s.Rounds, "rounds, each of which gives one figure for each tool")
	flag.IntVar(&s.Turns, "turns", s.Turns, "turns of each tool in a round")
	flag.DurationVar(&s.Window, "window", s.Window, "time measured in each turn")
	flag.DurationVar(&s.Warmup, "warmup", s.Warmup, "time that each tool runs before its first turn")
}

// Check returns an error if the flags leave nothing to measure.
func (s Schedule) Check() error {
	if s.Rounds < 1 || s.Turns < 1 || s.Window <= 0 {
		return errors.New("-rounds, -turns and -window must be above 0")
	}
	return nil
}

func (s Schedule) String() string {
	return fmt.Sprintf("%d rounds of %d × %v, after %v", s.Rounds, s.Turns, s.Window, s.Warmup)
}

// TakeTurns measures the tools, and adds a value for each round to the row of each.
func (s Schedule) TakeTurns(ctx context.Context, tools []Tool, figures Figures) error {
	var processes []*process
	defer func() {
		for _, p := range processes {
			p.kill()
		}
	}()
	for _, tool := range tools {
		tool.freezeServer()
	}
	for _, tool := range tools {
		log.Printf("starting %s", tool.Name)
		p, err := tool.start(ctx)
		if err != nil {
			return fmt.Errorf("start %s: %w", tool.Name, err)
		}
		processes = append(processes, p)
		if err := p.warmUp(s.Warmup); err != nil {
			return fmt.Errorf("warm %s up: %w", tool.Name, err)
		}
		p.pause()
	}

	for _, p := range processes {
		if err := p.catchUp(); err != nil {
			return fmt.Errorf("continue %s: %w", p.Name, err)
		}
	}
	for range s.Rounds {
		if err := s.runRound(processes, figures); err != nil {
			return err
		}
	}
	for _, p := range processes {
		if err := p.checkConnections(); err != nil {
			return fmt.Errorf("measure %s: %w", p.Name, err)
		}
		figures.Add(ClientMemory, p.Name, FamilyUsage(p.pid).PeakMB)
	}
	return nil
}

func (s Schedule) runRound(processes []*process, figures Figures) error {
	totals := map[*process]progress{}
	order := slices.Clone(processes)
	for range s.Turns {
		// In a fixed order, a tool's windows could all meet its work of each second, or all miss it.
		rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for _, p := range order {
			made, err := s.takeTurn(p)
			if err != nil {
				return fmt.Errorf("measure %s: %w", p.Name, err)
			}
			totals[p] = totals[p].plus(made)
		}
	}

	for _, p := range processes {
		total := totals[p]
		if total.transactions <= 0 {
			return fmt.Errorf("%s did nothing in a whole round", p.Name)
		}
		figures.Record(Rate, p.Name, total.transactions/total.time.Seconds())
		figures.Record(ClientCPU, p.Name, float64(total.clientCPU.Microseconds())/total.transactions)
		figures.Add(RatePerCore, p.Name, total.transactions/total.clientCPU.Seconds())
		if p.ServerPID != 0 {
			figures.Add(ServerCPU, p.Name, float64(total.serverCPU.Microseconds())/total.transactions)
		}
	}
	return nil
}

// catchUp gives a tool the time for the many timers that it has missed while the others warmed up.
func (p *process) catchUp() error {
	p.resume()
	defer p.pause()
	return Sleep(p.alive, 3*settleTime)
}

// takeTurn returns what a tool did in one window. The tool is running at both its ends.
func (s Schedule) takeTurn(p *process) (progress, error) {
	p.resume()
	defer p.pause()
	start, err := p.progressAfter(settleTime)
	if err != nil {
		return progress{}, err
	}
	end, err := p.progressAfter(s.Window)
	return end.minus(start), err
}
