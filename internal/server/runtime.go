package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// RuntimeSetting is a value that a running server has been given, as by SET GLOBAL, and that a restart would forget.
type RuntimeSetting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Null  bool   `json:"null,omitempty"`
	// Numeric is true if the server takes the value only without quotes.
	Numeric bool `json:"numeric,omitempty"`
}

func (s *Server) readRuntime(ctx context.Context, conn db.Conn) ([]RuntimeSetting, error) {
	if setter, ok := s.driver.(RuntimeSetter); ok {
		return setter.ReadRuntimeSettings(ctx, conn)
	}
	return nil, nil
}

// applyRuntime gives a running server some values, and returns the values that it did not have already.
func (s *Server) applyRuntime(ctx context.Context, settings []RuntimeSetting) ([]RuntimeSetting, error) {
	setter, ok := s.driver.(RuntimeSetter)
	if !ok || len(settings) == 0 {
		return nil, nil
	}
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	// One variable may need another, or change it, so there are further passes while any still differs.
	const passes = 4
	var changed []RuntimeSetting
	var lastPassErrs []error
	for range passes {
		anyDiffered := false
		lastPassErrs = nil
		for _, setting := range settings {
			differed, err := setter.SetRuntimeSetting(ctx, conn, setting)
			lastPassErrs = append(lastPassErrs, err)
			anyDiffered = anyDiffered || differed
			if differed && !slices.Contains(changed, setting) {
				changed = append(changed, setting)
			}
		}
		if !anyDiffered {
			break
		}
	}
	if err := errors.Join(lastPassErrs...); err != nil {
		return changed, fmt.Errorf("put back what SET GLOBAL had changed: %w", err)
	}
	return changed, nil
}

func (s *Server) keyInFile(setting RuntimeSetting) string {
	if setter, ok := s.driver.(RuntimeSetter); ok {
		return setter.KeyInFile(setting.Name)
	}
	return setting.Name
}

// runtimeWithout returns the run-time settings that none of a trial's own settings overrides.
func (s *Server) runtimeWithout(settings Settings) []RuntimeSetting {
	given := settings.keySet(CatalogOf(s.Program))
	return slices.DeleteFunc(slices.Clone(s.runtime), func(setting RuntimeSetting) bool {
		return given.Overrides(setting.Name) || given.Overrides(s.keyInFile(setting))
	})
}

// RuntimeSettings returns what SET GLOBAL had changed on a leased server, as lines of its file. Every trial has these
// settings, unless it sets them itself.
func (s *Server) RuntimeSettings() Settings {
	var settings Settings
	for _, setting := range s.runtime {
		if !setting.Null {
			settings = append(settings, NewSetting(s.keyInFile(setting), setting.Value, "from SET GLOBAL"))
		}
	}
	return settings
}

func joinNames(settings []RuntimeSetting) string {
	var names []string
	for _, setting := range settings {
		names = append(names, setting.Name)
	}
	return strings.Join(names, ", ")
}
