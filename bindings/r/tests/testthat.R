testthat::test_check("winesap")
