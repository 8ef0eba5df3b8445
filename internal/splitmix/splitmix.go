// Package splitmix has the mixing step of SplitMix64, from which jitter is derived.
package splitmix

// Mix gives unrelated outputs for neighbouring inputs. Its values are part of a CronJob's stored
// ledger, so they can never change.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
