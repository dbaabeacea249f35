package main

func Example() {
	main()
	// Output: [[192.0.2.0/24 2] [<nil> 1]]
}
