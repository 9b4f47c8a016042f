with open("access.txt") as file, open("out.txt", "w") as out:
    for line in file:
        if " 404 " in line:
            print(line.split(" ")[0], file=out)
