package main

func Example() {
	main()
	// Output:
	// 999 succeeded, and these failed: 7
	// the Job failed (FailedIndexes): All indexes have ended, and 1 failed
	// task 7: the file is missing
}
