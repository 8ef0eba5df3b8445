package main

func Example() {
	main()
	// Output:
	// 1 0
	// Started (JobStarted)
	// create pi-0-f7vmcc-1
	// create pi-1-f7vmcc-1
	// create pi-2-f7vmcc-1
}
