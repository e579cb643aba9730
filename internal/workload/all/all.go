// Package all is the one list of workloads. A program that imports it has them all.
package all
